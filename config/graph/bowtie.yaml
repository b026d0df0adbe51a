name: bowtie
