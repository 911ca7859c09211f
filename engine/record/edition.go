package record

// Edition names a set of rules for judging. A stored run is judged by its own.
type Edition int

// ByExperiment is the edition of new runs. Older ledgers name none.
const ByExperiment Edition = 2
