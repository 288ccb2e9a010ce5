"""A photo's tags: the model's, people's edits, custom tags learned from examples, suggestions and trust."""
