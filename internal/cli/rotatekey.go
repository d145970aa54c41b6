package cli

import (
	"cmp"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/fedauction/fedauction/controllers/keyring"
)

func newRotateKey() *cobra.Command {
	var cluster clusterFlags
	cmd := &cobra.Command{
		Use:   "rotate-key",
		Short: "Add an auction key for the jobs that open from now on",
		Long:  "Add an auction key. Jobs that are open keep the key that they published, so their sealed bids stay valid.",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			c, _, err := cluster.connect()
			if err != nil {
				return err
			}
			key, err := keyring.New(c, c, cmp.Or(cluster.namespace, "fedauction-system")).Rotate(cmd.Context())
			if err != nil {
				return err
			}
			_, err = fmt.Fprintf(cmd.OutOrStdout(), "New jobs publish the key %s. Back up Secret %s again.\n", key.Public().Fingerprint(), keyring.Secret)
			return err
		},
	}
	cluster.bind(cmd, `the operator's namespace (default "fedauction-system")`)
	return cmd
}
