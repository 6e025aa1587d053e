"""holotf's own files: recipes, holograms and bundles."""
