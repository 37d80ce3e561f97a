package job

import (
	"container/heap"

	"github.com/tutti-ops/tutti/plan"
)

// inParallel calls take for each step once those that it waits for have
// returned, at most limit at a time, and the earliest first.
func inParallel(steps []*plan.Step, limit int, take func(*plan.Step)) {
	waiting := make([]int, len(steps))
	followers := make([][]int, len(steps))
	ready := &indexHeap{}
	for n, step := range steps {
		waiting[n] = len(step.After)
		for _, before := range step.After {
			followers[before.Index()] = append(followers[before.Index()], n)
		}
		if waiting[n] == 0 {
			heap.Push(ready, n)
		}
	}
	ended := make(chan int)
	for running := 0; running > 0 || ready.Len() > 0; running-- {
		for ; running < limit && ready.Len() > 0; running++ {
			n, _ := heap.Pop(ready).(int)
			go func() {
				take(steps[n])
				ended <- n
			}()
		}
		for _, follower := range followers[<-ended] {
			if waiting[follower]--; waiting[follower] == 0 {
				heap.Push(ready, follower)
			}
		}
	}
}

type indexHeap []int

func (h indexHeap) Len() int           { return len(h) }
func (h indexHeap) Less(a, b int) bool { return h[a] < h[b] }
func (h indexHeap) Swap(a, b int)      { h[a], h[b] = h[b], h[a] }

func (h *indexHeap) Push(x any) {
	n, _ := x.(int)
	*h = append(*h, n)
}

func (h *indexHeap) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
