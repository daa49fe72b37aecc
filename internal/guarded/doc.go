// Package guarded lets tests show that assembly never reads into a page that is not its text's.
package guarded
