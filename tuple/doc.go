// Package tuple is the data model: typed fields, schemas, the columns that carry a batch, and the text of group keys.
//
// A topology's author needs only [Field]. The rest serves those who write an operator or a spout on columns.
package tuple
