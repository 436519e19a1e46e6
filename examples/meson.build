subdir('ethernet')
subdir('management')
