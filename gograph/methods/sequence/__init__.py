"""The convolutional sequence models: DeepGOA, DeepGOCNN and DeepGOPlus."""
