name: degree
