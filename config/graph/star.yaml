name: star
n: 10
