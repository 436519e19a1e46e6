subdir('ethernet')
subdir('management')
subdir('debugging')
