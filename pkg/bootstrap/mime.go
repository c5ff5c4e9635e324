package bootstrap

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"mime"
	"mime/multipart"
	"net/mail"
	"net/textproto"
	"slices"
	"strings"
)

// boundary is fixed so that the same parts give the same bytes.
const boundary = "UPUP-MIME-BOUNDARY"

const archiveHeader = "MIME-Version: 1.0\r\nContent-Type: multipart/mixed; boundary=\"" + boundary + "\"\r\n\r\n"

type part struct {
	name   string
	header textproto.MIMEHeader
	body   []byte
}

func newPart(name, mediaType string, body []byte) part {
	header := textproto.MIMEHeader{
		"Content-Type":        {mediaType},
		"Content-Disposition": {mime.FormatMediaType("attachment", map[string]string{"filename": name})},
	}
	// cloud-init's MIME reader alters bytes outside ASCII unless they are encoded.
	if slices.ContainsFunc(body, func(b byte) bool { return b >= 0x80 || b == 0 }) {
		header.Set("Content-Transfer-Encoding", "base64")
		const lineLength = 76
		lines := slices.Chunk(base64.StdEncoding.AppendEncode(nil, body), lineLength)
		body = bytes.Join(slices.Collect(lines), []byte("\r\n"))
	}
	return part{name, header, body}
}

// userParts makes parts of the user's own text. An archive is unpacked, since nodeadm reads no nested one.
func userParts(text []byte) ([]part, error) {
	if message, err := mail.ReadMessage(bytes.NewReader(text)); err == nil {
		mediaType, params, _ := mime.ParseMediaType(message.Header.Get("Content-Type"))
		if strings.HasPrefix(mediaType, "multipart/") {
			return unpack(multipart.NewReader(message.Body, params["boundary"]))
		}
	}
	// cloud-init picks a handler for text/plain from its first line.
	mediaType := "text/plain"
	switch {
	case isGzip(text):
		mediaType = "application/x-gzip"
	case bytes.HasPrefix(text, []byte("#!")):
		mediaType = "text/x-shellscript"
	case !bytes.HasPrefix(text, []byte("#")) && bytes.Contains(text, []byte("node.eks.aws/")):
		mediaType = nodeConfigType
	}
	// cloud-init runs scripts in the order of their names.
	return []part{newPart("00-user-data", mediaType, text)}, nil
}

func unpack(archive *multipart.Reader) ([]part, error) {
	// The reader's own errors can quote the text.
	malformed := errors.New("bootstrap.userData is a malformed MIME archive: correct it, or remove additionalUserData")
	var parts []part
	for {
		p, err := archive.NextRawPart()
		// Only the bare io.EOF means the closing boundary: a wrapped one means that it is missing.
		if err == io.EOF { //nolint:errorlint
			return parts, nil
		} else if err != nil {
			return nil, malformed
		}
		body, err := io.ReadAll(p)
		if err != nil {
			return nil, malformed
		}
		parts = append(parts, part{"bootstrap.userData", p.Header, body})
	}
}

// joinParts returns a MIME archive, or nil for no parts.
func joinParts(parts []part) ([]byte, error) {
	if len(parts) == 0 {
		return nil, nil
	}
	out := bytes.NewBufferString(archiveHeader)
	w := multipart.NewWriter(out)
	if err := w.SetBoundary(boundary); err != nil {
		return nil, fmt.Errorf("joining user data: %w", err)
	}
	for _, p := range parts {
		if bytes.Contains(p.body, []byte(boundary)) {
			return nil, fmt.Errorf("the user data part %q holds the MIME boundary %s: remove that text from it", p.name, boundary)
		}
		body, err := w.CreatePart(p.header)
		if err == nil {
			_, err = body.Write(p.body)
		}
		if err != nil {
			return nil, fmt.Errorf("joining user data: %w", err)
		}
	}
	if err := w.Close(); err != nil {
		return nil, fmt.Errorf("joining user data: %w", err)
	}
	return out.Bytes(), nil
}
