package result

import (
	"cmp"
	"slices"
)

// offerStockChanges puts what was timed in the stock DataLoader in the place of what the pipeline suggested.
func (a *advisor) offerStockChanges() {
	if a.supply.from != "loader" {
		return
	}
	for _, t := range a.Loader.Tried {
		measured, ceiling := pairedGain(t.After, t.Before), a.fed
		if t.Name == "uint8" && a.copyRate() != nil {
			ceiling = a.fedRate(uint8Copying)
		}
		if !measured.counts() {
			measured = noGain
		}
		// A gain in storage is not tried there, and still stands.
		if t.Name == "uint8" || a.verdict.Bound != "storage" {
			a.fixes = slices.DeleteFunc(a.fixes, func(f Fix) bool { return f.Name == t.Name })
		}
		a.offer(Fix{Name: t.Name, Basis: "measured", SeenIn: "stock_loader", Setting: t.Setting, Code: t.Code}, measured, ceiling)
		if !slices.ContainsFunc(a.fixes, func(f Fix) bool { return f.Name == t.Name }) {
			a.verdict.NoGain = append(a.verdict.NoGain, t.Name)
		}
	}
}

// withholdFigures promises no training rate behind a loader for a fix that was seen only in the pipeline.
// Such fixes keep their order, after those with a figure.
func (a *advisor) withholdFigures() {
	if a.Loader == nil && a.Achieved == nil {
		return
	}
	for i, f := range a.fixes {
		if f.SeenIn == "pipeline" {
			a.fixes[i] = Fix{Name: f.Name, Setting: f.Setting, Code: f.Code, Basis: "untested", SeenIn: f.SeenIn}
		}
	}
	slices.SortStableFunc(a.fixes, func(x, y Fix) int { return cmp.Compare(min(y.Gain, 1), min(x.Gain, 1)) })
}
