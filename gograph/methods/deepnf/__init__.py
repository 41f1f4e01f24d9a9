"""deepNF: an autoencoder fuses the networks, and an SVM for each term reads its code."""
