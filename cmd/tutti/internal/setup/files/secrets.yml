        # Operations get these variables. Add your cloud's credentials here, and nowhere in tutti-plan.yml.
        # Their values stay out of comments and commits, unless this file spells them out or .tutti.yaml lists them as public.
{%- if .Passwords %}
        env:
{%- range .Passwords %}
          {% . %}: ${{ secrets.{% . %} }}
{%- end %}
{%- else %}
        # env:
        #   UNFURL_VAULT_DEFAULT_PASSWORD: ${{ secrets.UNFURL_VAULT_DEFAULT_PASSWORD }}
{%- end -%}
