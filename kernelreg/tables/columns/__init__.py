"""From a table to samples: the roles of its columns, and the steps that a model keeps to repeat that."""
