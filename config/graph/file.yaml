name: file
path: null      # relative to where you run walklab
directed: null  # null goes by the file
self_loops: true
# `walklab list` shows the other reading options.
