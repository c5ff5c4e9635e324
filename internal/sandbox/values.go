package sandbox

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"sync"
)

// val reads an optional field, giving the zero value where it is unset.
func val[T any](p *T) (v T) {
	if p != nil {
		v = *p
	}
	return v
}

// override sets a field where the request has a value for it.
func override[T any](field **T, given *T) {
	if given != nil {
		*field = given
	}
}

// optional turns a zero value into an unset field.
func optional[T comparable](v T) *T {
	var zero T
	if v == zero {
		return nil
	}
	return &v
}

func mapped[From, To any](list []From, f func(From) To) []To {
	result := make([]To, len(list))
	for i, item := range list {
		result[i] = f(item)
	}
	return result
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }

// union returns the sorted set of both lists' members.
func union(a, b []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}

// without returns a new list of the members that are not in gone.
func without(list []string, gone ...string) []string {
	return slices.DeleteFunc(slices.Clone(list), func(s string) bool { return slices.Contains(gone, s) })
}

// convert carries fields over by name, between the SDK's request and response forms of one thing.
func convert[To, From any](from From) (to To) {
	data, err := json.Marshal(from)
	if err == nil {
		err = json.Unmarshal(data, &to)
	}
	if err != nil {
		panic(fmt.Sprintf("sandbox: %T does not convert to %T: %v", from, to, err))
	}
	return to
}

// deepCopy copies everything that exported fields reach through pointers, slices and maps.
func deepCopy[T any](value T) T {
	unshare(reflect.ValueOf(&value).Elem())
	return value
}

func unshare(v reflect.Value) {
	switch kind := v.Kind(); {
	case kind == reflect.Struct:
		for _, i := range exportedFields(v.Type()) {
			unshare(v.Field(i))
		}
	case kind == reflect.Pointer && !v.IsNil():
		own := reflect.New(v.Type().Elem())
		own.Elem().Set(v.Elem())
		unshare(own.Elem())
		v.Set(own)
	case kind == reflect.Slice && !v.IsNil():
		own := reflect.MakeSlice(v.Type(), v.Len(), v.Len())
		reflect.Copy(own, v)
		for i := range own.Len() {
			unshare(own.Index(i))
		}
		v.Set(own)
	case kind == reflect.Map && !v.IsNil():
		own, item := reflect.MakeMapWithSize(v.Type(), v.Len()), reflect.New(v.Type().Elem()).Elem()
		for entries := v.MapRange(); entries.Next(); {
			item.SetIterValue(entries)
			unshare(item)
			own.SetMapIndex(entries.Key(), item)
		}
		v.Set(own)
	}
}

var fieldsByType sync.Map // reflect.Type to []int

func exportedFields(t reflect.Type) []int {
	if known, ok := fieldsByType.Load(t); ok {
		return known.([]int)
	}
	var fields []int
	for i := range t.NumField() {
		if t.Field(i).IsExported() {
			fields = append(fields, i)
		}
	}
	fieldsByType.Store(t, fields)
	return fields
}
