name: preferential_attachment
n: 100
m: 2  # edges that each new node brings
