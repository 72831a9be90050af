package bench_test

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/iobound/iobound/bench"
	"github.com/iobound/iobound/bench/result"
	"github.com/iobound/iobound/decode"
	"github.com/iobound/iobound/loader"
	"github.com/iobound/iobound/reports"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// This decodes a data set's first image, and then holds the machine against a stated demand.
func Example() {
	ctx := context.Background()
	data := must(loader.Open(ctx, []string{"../decode/testdata/waves.jpg"}, loader.Options{}))
	defer data.Close()
	options := decode.Options{Recipe: must(decode.NewRecipe("val"))}

	reader, decoder := must(data.NewReader()), must(decode.New(options))
	defer decoder.Close()
	var sample loader.Sample
	var tensor decode.Tensor
	reader.Select(0, data.Units())
	if err := reader.Next(&sample); err != nil {
		panic(err)
	}
	if err := decoder.Decode(decode.Source{Data: sample.Data}, 0, &tensor); err != nil {
		panic(err)
	}
	fmt.Println(sample.StoredName(), "became", tensor.Channels, tensor.Height, tensor.Width)

	r := must(bench.Run(ctx, data, bench.Config{
		Decode: options, BatchSize: 4, Duration: 5 * time.Millisecond, // the default of 2 s is far more exact
		Demand: func(context.Context, int, int) (*result.Demand, []string, error) {
			return &result.Demand{Rate: result.Rate{ImagesPerSec: 0.01, Basis: "stated"}, Source: "stated"}, nil, nil
		},
	}))
	fmt.Println("bound:", r.Verdict.Bound)
	fmt.Println("a billion a second:", result.Check(nil, r, result.Limits{MinRate: 1e9}).Outcome)
	if err := reports.HTML(io.Discard, r); err != nil {
		panic(err)
	}
	// Output:
	// waves.jpg became 3 224 224
	// bound: gpu
	// a billion a second: fail
}

// This measures a data set against a stated demand, as iobound run does.
func ExampleMeasure() {
	r := must(bench.Measure(context.Background(), bench.Settings{
		Paths: []string{"../decode/testdata/waves.jpg"}, GPU: bench.GPU{Rate: 0.01},
		BatchSize: 4, Duration: 5 * time.Millisecond, // the default is far more exact
	}))
	fmt.Println("bound:", r.Verdict.Bound)
	// Output: bound: gpu
}
