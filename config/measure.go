package config

// Measure names a measurement and leaves its composition to the solver.
type Measure struct{}

// Checker is a program that the repository supplies as an oracle.
type Checker struct{}
