// Package manual has no code. Its tests check the README and the pages under docs.
package manual
