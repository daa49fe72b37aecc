package kafkagroup

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"strings"
)

const nameRule = "a group's name is 1 to 100 letters, digits, dots, hyphens and underscores"

func legalName(name string) bool {
	return regexp.MustCompile(`^[A-Za-z0-9._-]{1,100}$`).MatchString(name)
}

// topicName is legal for any name in a legal group, and no other pair has it. A name with a dot or an underscore gets
// a digest too: the dot could be taken for the group's, and Kafka refuses two topics that differ only in those.
func topicName(group, name string) string {
	if regexp.MustCompile(`^[A-Za-z0-9-]{1,120}$`).MatchString(name) && !strings.Contains(group, "_") {
		return group + "." + name
	}
	readable := regexp.MustCompile(`[^A-Za-z0-9._-]+`).ReplaceAllString(name, "-")
	digest := sha256.Sum256([]byte(group + "/" + name))
	return fmt.Sprintf("%s.%.120s_%x", group, readable, digest[:8])
}
