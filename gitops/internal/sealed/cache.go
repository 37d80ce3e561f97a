package sealed

import "sync"

// cacheSize is how many entries each of a cache's two generations holds.
const cacheSize = 2048

// cache is a map that forgets what has not been used for a while.
type cache[V any] struct {
	mu         sync.Mutex
	young, old map[string]V
}

func (c *cache[V]) get(key string) (V, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	v, ok := c.young[key]
	if !ok {
		if v, ok = c.old[key]; ok {
			c.store(key, v)
		}
	}
	return v, ok
}

func (c *cache[V]) put(key string, v V) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.store(key, v)
}

func (c *cache[V]) store(key string, v V) {
	if c.young == nil || len(c.young) >= cacheSize {
		c.young, c.old = map[string]V{}, c.young
	}
	c.young[key] = v
}
