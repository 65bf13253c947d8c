"""What train, tune and predict do with a data file, apart from how they print it."""
