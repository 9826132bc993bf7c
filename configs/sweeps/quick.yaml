# Every shape and collective at four sizes: about a minute at 2x8. The largest reaches full speed.
minbytes: 1M
maxbytes: 4G
stepfactor: 16
grow: true
pxn: on
