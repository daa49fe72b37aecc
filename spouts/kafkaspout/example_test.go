package kafkaspout_test

import (
	"crypto/tls"
	"fmt"
	"os"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/sasl/plain"

	"github.com/gotrident/go-trident/spouts/kafkaspout"
	"github.com/gotrident/go-trident/tuple"
)

func ExampleOpaque() {
	const (
		order    tuple.Field[[]byte] = "order"
		customer tuple.Field[string] = "customer"
	)
	orders := kafkaspout.Opaque(kafkaspout.Config{
		Brokers: []string{"localhost:9093"},
		Topics:  []string{"orders", "refunds"},
		Start:   kafkaspout.At(time.Now().Add(-24 * time.Hour)),
		Transport: &kafka.Transport{
			TLS:  &tls.Config{},
			SASL: plain.Mechanism{Username: "billing", Password: os.Getenv("KAFKA_PASSWORD")},
		},
	}, order, kafkaspout.Key(customer), kafkaspout.Timestamp("placed"))

	fmt.Println(orders.Info().Name)
	for _, field := range orders.Info().Fields {
		fmt.Println(field.Name, field.Type)
	}
	// Output:
	// kafka(orders,refunds)
	// order []uint8
	// customer string
	// placed time.Time
}
