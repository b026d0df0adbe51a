name: web
n: 100
links: 5        # about this many a page
dead_ends: 0.1  # the share of pages without links
