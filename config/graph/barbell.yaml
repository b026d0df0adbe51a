name: barbell
n: 18
