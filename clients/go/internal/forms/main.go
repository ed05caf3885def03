// Forms answers the questions of tests/system/clients/forms.py about base 32 and TypeIDs.
package main

import (
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"strings"

	"oncely"
)

func main() {
	input, err := io.ReadAll(os.Stdin)
	if err != nil {
		log.Fatal(err)
	}
	for _, question := range strings.Split(string(input), "\x1e") {
		text, err := answer(strings.Split(question, "\x1f"))
		var failure *oncely.Error
		if errors.As(err, &failure) {
			text = "error " + failure.Code + " " + failure.Message
		} else if err != nil {
			log.Fatal(err)
		}
		fmt.Println(text)
	}
}

func answer(words []string) (string, error) {
	switch words[0] {
	case "to_base32":
		id, err := oncely.ParseID(words[1])
		return id.Base32(), err
	case "parse_base32":
		id, err := oncely.ParseBase32(words[1])
		return id.String(), err
	case "mint":
		return describe(oncely.NewTypeID(words[1]))
	case "parse":
		return describe(oncely.ParseTypeID(words[1]))
	case "join":
		uuid, err := hex.DecodeString(strings.ReplaceAll(words[2], "-", ""))
		if err != nil {
			return "", err
		}
		return describe(oncely.TypeIDFromUUID(words[1], *(*[16]byte)(uuid)))
	}
	return "", fmt.Errorf("%q is no question", words[0])
}

func describe(id oncely.TypeID, err error) (string, error) {
	u, ms := id.UUID(), ""
	if made, ok := id.Time(); ok {
		ms = fmt.Sprint(made.UnixMilli())
	}
	return fmt.Sprintf("%s,%s,%x-%x-%x-%x-%x,%s", id, id.Prefix(), u[:4], u[4:6], u[6:8], u[8:10], u[10:], ms), err
}
