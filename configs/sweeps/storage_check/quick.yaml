size: 64M
files: 100
duration: 0.5
