# What acceptance sheets name, on one rail at a time: about half a minute for eight rails.
tests: [ib_write_bw, ib_read_bw, ib_write_lat, ib_read_lat]
duration: 0.25
iters: 1000
patterns: basic
