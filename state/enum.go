package state

import "slices"

// Status is how well an instance, a task or a job does. "" means not set.
type Status string

// The statuses.
const (
	Unknown  Status = "unknown"
	OK       Status = "ok"
	Degraded Status = "degraded"
	Error    Status = "error"
	Pending  Status = "pending"
	Absent   Status = "absent"
)

// Statuses lists the statuses in Unfurl's order.
func Statuses() []Status { return []Status{Unknown, OK, Degraded, Error, Pending, Absent} }

// Operational reports whether s is ok or degraded.
func (s Status) Operational() bool { return s == OK || s == Degraded }

// NodeState is how far an instance is in its life cycle. "" means not set.
type NodeState string

// The node states of TOSCA.
const (
	Initial     NodeState = "initial"
	Creating    NodeState = "creating"
	Created     NodeState = "created"
	Configuring NodeState = "configuring"
	Configured  NodeState = "configured"
	Starting    NodeState = "starting"
	Started     NodeState = "started"
	Stopping    NodeState = "stopping"
	Stopped     NodeState = "stopped"
	Deleting    NodeState = "deleting"
	Deleted     NodeState = "deleted"
	Errored     NodeState = "error"
)

// NodeStates lists the node states in the order of the life cycle.
func NodeStates() []NodeState {
	return []NodeState{Initial, Creating, Created, Configuring, Configured, Starting, Started, Stopping, Stopped, Deleting, Deleted, Errored}
}

// Before reports whether s comes earlier in the life cycle than other. A state
// that is not set is before all others.
func (s NodeState) Before(other NodeState) bool {
	states := NodeStates()
	return slices.Index(states, s) < slices.Index(states, other)
}

// Priority is how much an instance matters to those that depend on it. ""
// means not set.
type Priority string

// The priorities.
const (
	Ignore   Priority = "ignore"
	Optional Priority = "optional"
	Required Priority = "required"
	Critical Priority = "critical"
)

// Priorities lists the priorities, lowest first.
func Priorities() []Priority { return []Priority{Ignore, Optional, Required, Critical} }
