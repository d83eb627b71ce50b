package eprocess

func buildMean(*Model) error { return refuse("model.type", "mean is not built yet") }
