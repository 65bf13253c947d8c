"""The working-set route: SMO and Newton steps on the dual."""
