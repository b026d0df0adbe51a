name: lollipop
n: 16
