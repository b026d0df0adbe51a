name: degree_corrected
