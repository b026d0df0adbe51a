name: path3
