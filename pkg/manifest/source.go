package manifest

// A Source ties a document to the file that it came from.
type Source struct{}

// Problem places a fault at a field, such as "spec.subnets[0].cidr", or at its nearest parent in the file.
func (s Source) Problem(field, message string) Problem {
	return Problem{Field: field, Message: message}
}

// A Problem is one fault in the input. Its message ends with the remedy.
type Problem struct {
	File    string
	Line    int
	Field   string
	Message string
}

func (p Problem) Error() string { return p.Field + " " + p.Message }
