name: lazy
stay: 0.5
