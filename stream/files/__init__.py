"""Reading and writing files of events. Each reader yields `Block`s to one `Collector`."""
