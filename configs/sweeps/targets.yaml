# The two collectives that acceptance sheets usually name, on pairs of nodes.
collectives: [allreduce, alltoall]
nodes: 2
minbytes: 64M
