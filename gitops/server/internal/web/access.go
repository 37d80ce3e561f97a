package web

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"net/http"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	sessionCookie = "tutti_session"
	sessionLength = 12 * time.Hour
	// formCookie holds a random value that each form must repeat, which another
	// site cannot read.
	formCookie = "tutti_form"
	// admin is who the token stands for in the audit trail.
	admin = "admin"
)

// Access says who is an operator. With the zero value nobody is.
type Access struct {
	// Token is the admin token.
	Token string
	// Header names the user, if the request comes straight from one of Proxies.
	Header  string
	Proxies []netip.Prefix
}

// visitor is an operator.
type visitor struct {
	User string
	// Session means that a cookie has signed them in.
	Session bool
}

// identify returns no user for someone who is not signed in.
func (a Access) identify(r *http.Request) visitor {
	if user := strings.TrimSpace(r.Header.Get(a.Header)); user != "" && a.trusts(r.RemoteAddr) {
		return visitor{User: user}
	}
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") && a.accepts(token) {
		return visitor{User: admin}
	}
	if cookie, err := r.Cookie(sessionCookie); err == nil && a.isSession(cookie.Value) {
		return visitor{User: admin, Session: true}
	}
	return visitor{}
}

func (a Access) trusts(remote string) bool {
	peer, err := netip.ParseAddrPort(remote)
	return err == nil && slices.ContainsFunc(a.Proxies, func(p netip.Prefix) bool { return p.Contains(peer.Addr().Unmap()) })
}

func (a Access) accepts(token string) bool { return a.Token != "" && same(token, a.Token) }

// session is signed with the token, so every replica knows it, and a new token ends it.
func (a Access) session(expires int64) string {
	text := strconv.FormatInt(expires, 10)
	mac := hmac.New(sha256.New, []byte(a.Token))
	mac.Write([]byte("session " + text))
	return text + "." + base64.RawURLEncoding.EncodeToString(mac.Sum(nil))
}

func (a Access) isSession(cookie string) bool {
	text, _, _ := strings.Cut(cookie, ".")
	expires, err := strconv.ParseInt(text, 10, 64)
	return a.Token != "" && err == nil && time.Now().Unix() < expires && same(cookie, a.session(expires))
}

// same takes a time that says nothing of either text, not even its length.
func same(a, b string) bool {
	one, other := sha256.Sum256([]byte(a)), sha256.Sum256([]byte(b))
	return hmac.Equal(one[:], other[:])
}

// setCookie is lax about sites, so that links from a forge arrive signed in.
func (s *site) setCookie(w http.ResponseWriter, name, text string, lasts time.Duration) {
	http.SetCookie(w, &http.Cookie{
		Name: name, Value: text, Path: "/", MaxAge: int(lasts.Seconds()),
		HttpOnly: true, SameSite: http.SameSiteLaxMode, Secure: strings.HasPrefix(s.URL, "https:"),
	})
}

func (s *site) formToken(w http.ResponseWriter, r *http.Request) string {
	if cookie, err := r.Cookie(formCookie); err == nil && cookie.Value != "" {
		return cookie.Value
	}
	token := rand.Text()
	s.setCookie(w, formCookie, token, 0)
	r.AddCookie(&http.Cookie{Name: formCookie, Value: token}) // for a second call in this request
	return token
}

func checkFormToken(r *http.Request, token string) error {
	if cookie, err := r.Cookie(formCookie); err != nil || token == "" || !same(cookie.Value, token) {
		return refuse(http.StatusForbidden, "this request did not come from one of the bot's own pages; load the page again")
	}
	return nil
}

type signInForm struct {
	Next, Mistake string
	Possible      bool
}

func (s *site) signInPage(w http.ResponseWriter, r *http.Request) {
	s.askToSignIn(w, r, http.StatusOK, signInForm{Next: "/"})
}

func (s *site) askToSignIn(w http.ResponseWriter, r *http.Request, status int, form signInForm) {
	form.Possible = s.Access.Token != ""
	s.render(w, request{Request: r}, status, page{Template: "login", Title: "Sign in", Data: form})
}

func (s *site) signIn(w http.ResponseWriter, r *http.Request) {
	next := r.PostFormValue("next")
	// Browsers drop tabs from an address, and take a backslash for a slash.
	if !strings.HasPrefix(next, "/") || strings.HasPrefix(next, "//") || strings.ContainsAny(next, "\\\t\r\n") {
		next = "/"
	}
	if !s.Access.accepts(r.PostFormValue("token")) {
		s.Logger.Warn("refused a sign-in", "from", r.RemoteAddr)
		s.askToSignIn(w, r, http.StatusUnauthorized, signInForm{Next: next, Mistake: "That is not the admin token."})
		return
	}
	s.setCookie(w, sessionCookie, s.Access.session(time.Now().Add(sessionLength).Unix()), sessionLength)
	http.Redirect(w, r, next, http.StatusSeeOther)
}
