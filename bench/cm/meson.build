# What the rows in areas/cm.sh run.
