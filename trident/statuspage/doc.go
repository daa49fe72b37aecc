// Package statuspage shows a job over HTTP: a page for people, and checks of health and readiness for programs.
package statuspage
