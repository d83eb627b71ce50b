#! the config is empty: start it with monitors, each with a name and a model
