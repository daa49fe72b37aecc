package main

import "go/types"

// A surface is what users can reach.
type surface struct {
	// packages has, by path, the public ones, and the internal ones that have a type in exposed.
	packages map[string]*types.Package
	// exposed has internal types, each as its package's path, a dot and its name.
	exposed map[string]bool
	seen    map[types.Type]bool
}

func surfaceOf(public []*types.Package) surface {
	s := surface{map[string]*types.Package{}, map[string]bool{}, map[types.Type]bool{}}
	for _, p := range public {
		s.packages[p.Path()] = p
		for _, name := range p.Scope().Names() {
			s.object(p.Scope().Lookup(name))
		}
	}
	return s
}

func (s surface) object(o types.Object) {
	if o.Exported() {
		s.walk(o.Type())
	}
}

func (s surface) walk(t types.Type) {
	if t = types.Unalias(t); s.seen[t] {
		return
	}
	s.seen[t] = true
	switch t := t.(type) {
	case *types.Named:
		s.named(t)
	case *types.Struct:
		for field := range t.Fields() {
			if field.Exported() || field.Embedded() {
				s.walk(field.Type())
			}
		}
	case *types.Interface:
		for method := range t.Methods() {
			s.object(method)
		}
	case *types.Signature:
		s.walk(t.Params())
		s.walk(t.Results())
	case *types.Tuple:
		for v := range t.Variables() {
			s.walk(v.Type())
		}
	case *types.Map:
		s.walk(t.Key())
		s.walk(t.Elem())
	case interface{ Elem() types.Type }:
		s.walk(t.Elem())
	}
}

func (s surface) named(t *types.Named) {
	for argument := range t.TypeArgs().Types() {
		s.walk(argument)
	}
	if p := t.Obj().Pkg(); isInternal(p) {
		s.packages[p.Path()], s.exposed[p.Path()+"."+t.Obj().Name()] = p, true
	}
	s.walk(t.Origin().Underlying())
	for method := range t.Origin().Methods() {
		s.object(method)
	}
}
