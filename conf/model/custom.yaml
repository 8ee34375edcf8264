# A model from a plugin: model=custom model.name=NAME +model.N=100, and so on.
name: ???
