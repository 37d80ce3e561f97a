#!/bin/bash -eu
rm -rf ~/product-list
