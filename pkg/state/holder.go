package state

import (
	"cmp"
	"fmt"
	"os"
	"os/user"
	"time"
)

// A Holder is the run that has a lock. It is zero where the lock does not say.
type Holder struct {
	User string `json:"user"`
	Host string `json:"host"`
	PID  int    `json:"pid"`
}

func thisProcess() Holder {
	holder := Holder{User: os.Getenv("USER"), PID: os.Getpid()}
	if current, err := user.Current(); err == nil {
		holder.User = current.Username
	}
	holder.Host, _ = os.Hostname()
	return holder
}

func (h Holder) String() string {
	if h == (Holder{}) {
		return "another run"
	}
	return fmt.Sprintf("%s@%s (pid %d)", cmp.Or(h.User, "unknown"), cmp.Or(h.Host, "unknown"), h.PID)
}

// A HeldError reports a lock that another run has.
type HeldError struct {
	Lock   string
	Holder Holder
	// Age is how long the holder has had the lock.
	Age time.Duration
	// LapsesIn is what is left of the lease. It is zero for a file lock, which ends with its process.
	LapsesIn time.Duration
}

func (e *HeldError) Error() string {
	end := "the lock ends with that process"
	if e.LapsesIn > 0 {
		end = fmt.Sprintf("if it has died, its lease lapses in %s", e.LapsesIn.Round(time.Second))
	}
	return fmt.Sprintf("the lock %s has been held by %s for %s: wait for that run to finish; %s",
		e.Lock, e.Holder, e.Age.Round(time.Second), end)
}
