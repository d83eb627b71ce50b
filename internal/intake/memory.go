package intake

// BeyondMemory refuses a row whose key is new, once the keys have all the memory that they may.
var BeyondMemory = &Fault{Code: ReasonLimit, Text: "there is no memory left for another key; raise memory.max_megabytes, or set expire"}
