"""The two models that the package ships."""
