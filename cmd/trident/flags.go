package main

import (
	"flag"
	"io"
	"regexp"
	"strings"
	"time"

	"github.com/gotrident/go-trident/drpc"
)

type options struct {
	json, yes, partial bool
	timeout            time.Duration

	drpc            string
	redis           []string
	kafka, logTopic string
	sasl            string
	// tls is for DRPC or Kafka, whichever the command talks to. A Redis URL says so itself.
	tls           bool
	ca, cert, key string

	prefix string
	limit  uint
}

type flagGroup int

const (
	forQuery flagGroup = 1 << iota
	forRedis
	forKafka
	forScan
	forChange
	forReset
	forTimeout
)

// declare takes no default from the environment, whose passwords the help would then print.
func (o *options) declare(groups flagGroup) *flag.FlagSet {
	f := flag.NewFlagSet("", flag.ContinueOnError)
	f.SetOutput(io.Discard)
	f.BoolVar(&o.json, "json", false, "Print JSON")
	f.StringVar(&o.ca, "ca", "", "For TLS, trust the certificates in this PEM `FILE`, and not the system's")
	f.StringVar(&o.cert, "cert", "", "For TLS, show the certificate in this PEM `FILE`")
	f.StringVar(&o.key, "key", "", "The PEM `FILE` with the key of --cert")
	if groups&forTimeout != 0 {
		f.DurationVar(&o.timeout, "timeout", 30*time.Second, "The `TIME` that the servers get to answer (default 30s)")
	}
	if groups&forQuery != 0 {
		f.StringVar(&o.drpc, "drpc", "", "The server's Thrift `HOST:PORT` (default $TRIDENT_DRPC, or "+drpc.DefaultAddr+")")
		f.BoolVar(&o.tls, "tls", false, "Use TLS, as --ca and --cert also do")
	}
	if groups&forRedis != 0 {
		f.Func("redis", "HOST:PORT or a `URL`, once for each Redis of the job (default $TRIDENT_REDIS, or "+defaultRedis+")", func(addr string) error {
			o.redis = append(o.redis, addr)
			return nil
		})
	}
	if groups&forKafka != 0 {
		f.StringVar(&o.kafka, "kafka", "", "Brokers, as `HOST:PORT` with commas between (default $TRIDENT_KAFKA)")
		f.StringVar(&o.logTopic, "log-topic", "", "The `TOPIC` with the batch logs that are in Kafka (default trident-log)")
		f.BoolVar(&o.tls, "kafka-tls", false, "Use TLS for Kafka")
		f.StringVar(&o.sasl, "kafka-sasl", "", "A `MECHANISM` for $TRIDENT_KAFKA_USER and $TRIDENT_KAFKA_PASSWORD: "+mechanisms)
	}
	if groups&forScan != 0 {
		f.StringVar(&o.prefix, "prefix", "", "Show only the keys that start with this `TEXT`")
		f.UintVar(&o.limit, "limit", 0, "Stop after any `N` keys")
	}
	if groups&forChange != 0 {
		f.BoolVar(&o.yes, "yes", false, "Do not ask first")
	}
	if groups&forReset != 0 {
		f.BoolVar(&o.partial, "partial", false, "Go on although a state or a log of the job is in none of the servers given")
	}
	return f
}

// parse takes flags from anywhere before "--", and returns the other arguments. A negative number is no flag.
func parse(f *flag.FlagSet, args []string) (rest []string, err error) {
	isFlag := regexp.MustCompile(`^-[^0-9]`)
	for len(args) > 0 {
		n := 1
		switch arg := args[0]; {
		case arg == "--":
			return append(rest, args[1:]...), nil
		case !isFlag.MatchString(arg):
			rest = append(rest, arg)
		default:
			if known := f.Lookup(strings.TrimLeft(arg, "-")); known != nil && valueName(known) != "" {
				n = min(2, len(args))
			}
			if err := f.Parse(args[:n]); err != nil {
				return nil, err
			}
		}
		args = args[n:]
	}
	return rest, nil
}

// valueName is empty for a flag that takes no value.
func valueName(f *flag.Flag) string {
	name, _ := flag.UnquoteUsage(f)
	return name
}

func listFlags(w io.Writer, flags *flag.FlagSet) error {
	var t table
	flags.VisitAll(func(f *flag.Flag) {
		value, usage := flag.UnquoteUsage(f)
		t.add("--"+f.Name+" "+value, usage)
	})
	return t.print(w)
}
